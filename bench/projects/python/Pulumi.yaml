name: tenant
runtime:
  name: python
  options: { virtualenv: venv }

name: things
runtime: python

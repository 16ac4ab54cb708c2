name: tenant
runtime: nodejs

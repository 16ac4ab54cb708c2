# The settings that go with the two jobs beside this file. The first rule that fits decides.
publicUrl: https://stackyard.example.com
ciRules:
  - name: github-main
    issuer: https://token.actions.githubusercontent.com
    claims: { repository_id: "74", event_name: push, ref: refs/heads/main }
    scopes: [read, deploy]
    projects: [shop]
  - name: github-previews
    issuer: https://token.actions.githubusercontent.com
    claims: { repository_id: "74" }
    scopes: [preview]
    projects: [shop]
  - name: gitlab-main
    issuer: https://gitlab.com
    claims: { project_id: "20", ref_type: branch, ref: main, ref_protected: "true" }
    scopes: [read, deploy]
    projects: [shop]
  - name: gitlab-previews
    issuer: https://gitlab.com
    claims: { project_id: "20" }
    scopes: [preview]
    projects: [shop]

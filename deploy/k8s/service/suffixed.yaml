# A service's Secrets take its name too, so that it can be given no other's.
nameSuffix:
  - {kind: Deployment, path: spec/template/spec/volumes/secret/secretName}
  - {kind: Deployment, path: spec/template/spec/containers/envFrom/secretRef/name}

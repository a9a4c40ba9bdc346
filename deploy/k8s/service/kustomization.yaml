# What every service is. Each folder in ../services gives it a name.
resources: [deployment.yaml]
configurations: [suffixed.yaml]

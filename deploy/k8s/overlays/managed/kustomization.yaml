namespace: ayenay
resources: [../../base, network.yaml]
components: [../../restricted]
# Name the image that you built and pushed.
images: [{name: ayenay, newName: ayenay, newTag: local}]

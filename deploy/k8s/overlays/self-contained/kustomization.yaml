namespace: ayenay
resources: [../../base, postgres.yaml, redis.yaml]
components: [../../restricted]
# Name the image that you built and pushed.
images: [{name: ayenay, newName: ayenay, newTag: local}]

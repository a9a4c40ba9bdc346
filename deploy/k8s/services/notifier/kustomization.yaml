resources: [../../service]
nameSuffix: -notifier
labels: [{pairs: {app.kubernetes.io/component: notifier}, includeSelectors: true}]

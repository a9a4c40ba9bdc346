resources: [../../service]
nameSuffix: -intent
labels: [{pairs: {app.kubernetes.io/component: intent}, includeSelectors: true}]

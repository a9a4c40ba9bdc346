resources: [../../service]
nameSuffix: -roster
labels: [{pairs: {app.kubernetes.io/component: roster}, includeSelectors: true}]

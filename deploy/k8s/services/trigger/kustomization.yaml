resources: [../../service]
nameSuffix: -trigger
labels: [{pairs: {app.kubernetes.io/component: trigger}, includeSelectors: true}]

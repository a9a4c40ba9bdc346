resources: [../../service]
nameSuffix: -ledger
labels: [{pairs: {app.kubernetes.io/component: ledger}, includeSelectors: true}]

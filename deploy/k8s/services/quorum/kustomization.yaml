resources: [../../service]
nameSuffix: -quorum
labels: [{pairs: {app.kubernetes.io/component: quorum}, includeSelectors: true}]

grants: [lookup]

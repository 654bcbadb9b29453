apiVersion: example.com/v1
kind: Database
metadata: {name: running, generation: 2, annotations: {phase.example.com/ready: Running}}
status: {phase: Running, observedGeneration: 2}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: stale, generation: 2, annotations: {phase.example.com/ready: Running}}
status: {phase: Running, observedGeneration: 1}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: starting, generation: 2, annotations: {phase.example.com/ready: Running}}
status: {phase: Provisioning}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: broken, generation: 2, annotations: {phase.example.com/ready: Running}}
status: {phase: Failed, message: no such storage class}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: new, generation: 2, annotations: {phase.example.com/ready: Running}}
status: {}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: left-to-davit}

caudao:
  breakers:
    backend:
      failure-rate: 50%
      window-calls: 20
      min-calls: 10
      open-for: 60s
      probes: 3

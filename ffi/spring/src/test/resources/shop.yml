caudao:
  defaults:
    open-for: 10s
  breakers:
    prices:
      consecutive-failures: 3
      ignore-on: java.lang.IllegalArgumentException
    "[https://api.example.com]":
      max-concurrent: auto

version: 1
services: services.csv
benchmarks: benchmarks.csv
scaling: forecast
add: offers.csv

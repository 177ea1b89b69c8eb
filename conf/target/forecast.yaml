# Later values of one series or many. Needs dataset.time.
task: forecast
horizon: 1  # steps between today and the first value predicted
steps: 1    # values predicted in a row
delay: 0    # 1: today's value is not known today

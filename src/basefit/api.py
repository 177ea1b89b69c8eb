Run = compare = load = run = None

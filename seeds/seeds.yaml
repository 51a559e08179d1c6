# Every random choice derives from one of these and the name of its purpose (l2atlas/seeds.py).
probe: 260622588 # addresses, chains and turn orders; a change makes the next run measure anew
analysis: 885226062 # splits, shuffles and resampling

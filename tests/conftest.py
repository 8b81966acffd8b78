import signal

# A run started in the background inherits an ignored SIGINT, which would hang the Ctrl-C tests.
signal.signal(signal.SIGINT, signal.default_int_handler)

# As in nova-scheduler, eventlet comes first: the tests' threads and sockets are green.
import nova.monkey_patch  # noqa: F401

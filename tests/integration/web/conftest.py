from support.output_fixtures import _loopback_only, host, web  # noqa: F401

"""`facetmine serve`: the sidecar."""

import argparse
import asyncio
import os
import sys

from facetmine.server import config_loading, logs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="check the configuration and exit")
    config_loading.add_flags(parser)
    parser.epilog = "--some-name is also FACETMINE_SOME_NAME, and some_name in the --config file."


def run(args: argparse.Namespace) -> int:
    config = config_loading.load(vars(args), os.environ)
    if args.check:
        print("The configuration is valid.")
        return 0
    from facetmine.server.lifecycle import serve

    logs.configure(config.log_level)
    if sys.platform == "win32":
        asyncio.run(serve(config))
    else:
        import uvloop

        uvloop.run(serve(config))
    return 0

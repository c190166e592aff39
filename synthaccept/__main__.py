"""The `synthaccept` program."""

import gc


def run() -> None:
    # Modules and parsed files live to the end, so the usual collections would only walk them again and again.
    gc.set_threshold(500_000)
    from synthaccept.cli import main

    try:
        main(prog_name="synthaccept")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()

"""Coverage-guided fuzzing of what Skillkeep parses. Needs the `fuzz` extra (atheris; Linux or macOS).

    python tests/stress/fuzz.py frontmatter [--seconds 600] [--work DIR]
    python tests/stress/fuzz.py frontmatter --replay DIR/frontmatter/crash-…

A finding is an exception that is not one of our refusals, a broken promise, an input that takes over a minute, or
over 2 GB of memory. The run stops at the first and saves its input. Everything happens in a scratch home.
"""

import argparse
import os
import shutil
import sys
import tempfile
import traceback
from hashlib import sha1
from pathlib import Path

import atheris

NAMES = ("frontmatter", "markers", "dreams", "tools", "hooks", "transcripts", "evals", "remote", "forms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=NAMES)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "skillkeep-fuzz"))
    parser.add_argument("--replay", type=Path, help="run one saved input")
    args = parser.parse_args()
    work = args.work.resolve() / args.target
    (corpus := work / "corpus").mkdir(parents=True, exist_ok=True)
    # libFuzzer ends the process without unwinding, so each run clears up after the last.
    shutil.rmtree(scratch := work / "scratch", ignore_errors=True)
    scratch.mkdir()
    # No input may reach the user's files or a model.
    for name in list(os.environ):
        if name.startswith(("SKILLKEEP_", "OPENAI_", "XDG_", "HERMES_", "CODEX_", "CLAUDE_", "GEMINI_", "GOOSE_")):
            del os.environ[name]
    os.environ["HOME"] = str(scratch)

    sys.path.append(str(Path(__file__).parents[1]))
    with atheris.instrument_imports(include=["skillkeep"], enable_loader_override=False):
        import fuzz_program_targets
        import fuzz_targets

    target = (fuzz_targets.TARGETS | fuzz_program_targets.TARGETS)[args.target](scratch)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words)
    (work / "words").write_text("".join(f'"{word}"\n' for word in words), encoding="ascii")
    options = [f"-max_total_time={args.seconds}", f"-dict={work / 'words'}", f"-artifact_prefix={work}{os.sep}"]
    options += ["-timeout=60", "-rss_limit_mb=2048", "-max_len=8192", "-len_control=10", "-print_final_stats=1"]

    def run(data: bytes) -> None:
        try:
            target.run(data)
        except Exception:  # noqa: BLE001
            # Left to atheris, the exit would wait for ever on the threads of an open database.
            (saved := work / f"crash-{sha1(data).hexdigest()}").write_bytes(data)
            print(f"{traceback.format_exc()}The input is in {saved}.", file=sys.stderr, flush=True)
            os._exit(1)

    atheris.Setup([sys.argv[0], *options, str(args.replay or corpus)], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()

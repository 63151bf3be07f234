import subprocess


def git(folder, *words):
    """Runs real git in a folder, and gives what it printed."""
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "core.autocrlf=false"]
    done = subprocess.run(["git", *settings, *map(str, words)], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit_all(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change", "--allow-empty")
    return git(folder, "rev-parse", "HEAD")


class Repository:
    """A new repository, to install from."""

    def __init__(self, path, *options):
        self.path, self.url = path, path.as_uri()
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", *options)

    def git(self, *words):
        return git(self.path, *words)

    def commit(self):
        return commit_all(self.path)

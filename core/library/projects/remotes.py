"""One spelling for all the addresses of a repository."""

import re

_URL = re.compile(r"(?!file:)[a-z][a-z0-9+.-]*://(?:[^/]*@)?(?P<host>\[[^\]]+\]|[^/:@]+)(?::\d*)?/(?P<path>[^@].*)")
# As git reads it, `host:path` has no slash before its colon. One letter there is a drive on Windows.
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/\\:@]{2,}):(?!//)(?P<path>.+)")
_NORMALISED = re.compile(r"(?P<host>[\w-]+(?:\.[\w-]+)+|localhost)/(?P<path>.+)")
_HOST_FOR_SSH = re.compile(r"^(?:ssh|altssh|www)\.(?=.+\.)")
# Azure DevOps and Bitbucket Data Center put these in one of a repository's two addresses only.
_ROUTE = re.compile(r"^(?:v3|scm)/(?=.+/)|(?<=/)_git/")
_LONGEST = 500


def normalise_remote(address: str) -> str:
    """Gives `github.com/me/blog` for each ssh or https address of it, with no login. Empty for what is no address."""
    address = re.split(r"[?#]", address.strip().lower(), maxsplit=1)[0]
    if len(address) > _LONGEST or not address.isprintable():
        return ""
    found = _URL.fullmatch(address) or _SCP.fullmatch(address) or _NORMALISED.fullmatch(address)
    if found is None:
        return ""
    path = _ROUTE.sub("", found["path"].strip("/").removesuffix(".git").rstrip("/"))
    return f"{_HOST_FOR_SSH.sub('', found['host'])}/{path}" if path else ""

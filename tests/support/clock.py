from datetime import UTC, datetime, timedelta


class SettableClock:
    """The real time, moved by whatever a test has added."""

    def __init__(self):
        self._ahead = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self._ahead

    def advance(self, **delta):
        self._ahead += timedelta(**delta)

    def set(self, time):
        self._ahead = time - datetime.now(UTC)

    def go_to_noon(self):
        """For a test that must not meet midnight (UTC), when a day's cap and chores start again."""
        self.set((self() + timedelta(days=1)).replace(hour=12, minute=0))

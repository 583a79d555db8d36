"""The one exception that the clients raise."""


class EvenvoxError(Exception):
    """`code` is the server's, such as `unknown_voice`, or `connection_failed`, `connection_lost` or `bad_response`."""

    def __init__(self, code: str, message: str, retry_after: int | None = None) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.retry_after = retry_after
        """The seconds that an overloaded server asked you to wait, if it did."""

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"

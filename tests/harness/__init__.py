"""What the tests share: real server processes, and small data to send them."""

"""What the tests stand on: real servers, and a fresh deployment on them."""

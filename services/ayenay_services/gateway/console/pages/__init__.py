"""What each page reads, and what its forms do. Every call is made as the person who is signed in."""

"""Events in geo-located posts: what is usual, and the two ways of finding what is not."""

"""What each view shows, as plain records for its template. They hold counts and rates, and never a row."""

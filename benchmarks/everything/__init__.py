"""Every feature, through Python and the command, beside a peer or a stated baseline."""

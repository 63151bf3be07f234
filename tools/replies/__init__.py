"""What tools share on the way out: common sentences, and cutting a long reply into pages."""

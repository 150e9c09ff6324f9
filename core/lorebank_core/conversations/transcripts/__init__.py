"""Reading clients' transcripts. This needs no store, so the bridge and the hook run it too."""

"""An executed chapter as a page, and as files to download."""

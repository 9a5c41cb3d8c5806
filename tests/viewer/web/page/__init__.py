"""The page in Chromium and Firefox, against the real command. One server and one tab serve all."""

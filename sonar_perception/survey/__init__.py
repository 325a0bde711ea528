"""An output folder as a survey: its lines, its reviews, and the files that follow from them."""

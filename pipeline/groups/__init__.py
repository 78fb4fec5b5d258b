"""Groups: feeds that may inform each other. Which of them do, and how much, is learned.

`innovations` sharpens the forecast of a member's next reading, `silence` its belief after a longer
time, and `parting` notices when it no longer agrees with the others. A member's state has a fixed
size, and changes only with its own readings.
"""

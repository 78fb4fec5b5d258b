"""What single cells say: numbers, words, units, times and names."""

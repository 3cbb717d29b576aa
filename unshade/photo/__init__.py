"""Reading, converting and writing photos at full size."""

"""The default detector: it tracks the stem as a centre line, and the head by templates.

A constant's name ends in its unit, unless it is a plain ratio, weight or count:

    PX, LEVELS   pixels of the frame, grey levels
    CELLS        pixels of a resampled image: a patch, an edge map or a template
    WIDTHS       widths of the stem
    LENGTHS      lengths of the shoot
    SEGMENTS     segments of a centre line
    RESPONSE     values of a response map: 0 on the background, about 1 on the shoot
    GAIN         the share of an error that is taken up in one frame
"""

"""Arrays to and from sensor_msgs/Image."""

import array

import numpy as np
from rosbags.image.image import ImageError, to_cvtype
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from sonar_core.errors import InputError

_ENCODINGS = {("u1", 1): "mono8", ("u1", 3): "rgb8", ("f4", 1): "32FC1", ("f4", 2): "32FC2"}


def to_image(pixels: np.ndarray, header: Header) -> Image:
    """`pixels` is uint8 grey or RGB, or float32 with one or two channels."""
    pixels = np.ascontiguousarray(np.atleast_3d(pixels))
    rows, columns, channels = pixels.shape
    data = array.array("B")
    data.frombytes(pixels.data.cast("B"))
    encoding = _ENCODINGS[pixels.dtype.str[1:], channels]
    return Image(
        header=header,
        height=rows,
        width=columns,
        encoding=encoding,
        step=pixels[0].nbytes,
        data=data,
    )


def from_image(message: Image) -> np.ndarray:
    """(rows, columns), or (rows, columns, channels) with colour as RGB or RGBA."""
    try:
        _, _, kind, channels = to_cvtype(message.encoding)
    except ImageError:
        raise InputError("unknown image encoding") from None
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    pixel_bytes = channels * dtype.itemsize
    row_bytes = message.width * pixel_bytes
    step = message.step or row_bytes
    if not (0 < row_bytes <= step and 0 < step * message.height <= len(message.data)):
        raise InputError("image is empty, or its data is shorter than its size says")
    shape = message.height, message.width, channels
    strides = step, pixel_bytes, dtype.itemsize
    pixels = np.ndarray(shape, dtype, message.data, strides=strides).astype(kind, copy=False)
    if message.encoding.startswith("bgr"):
        pixels = pixels[..., [2, 1, 0, 3][:channels]]
    return pixels[..., 0] if channels == 1 else pixels

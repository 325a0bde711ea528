# Where the cells of a scene's reference pass lie in another pass.

std_msgs/Header header    # That of the aligned pass.
string scene_id           # As in CsasPass.
uint32 reference_pass_id  # The first pass received of the scene.
uint32 pass_id            # The aligned pass.
bool accepted             # False: the passes do not match, and this one is left out of the fusion.
float64 confidence        # 0 to 1.
sensor_msgs/Image flow    # 32FC2 (x, y) on the reference's grid: cell p lies at p + flow in this pass.

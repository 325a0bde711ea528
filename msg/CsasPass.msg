# One circle of a circular-SAS survey.

string scene_id   # The same for all passes round one contact.
uint32 pass_id    # Different for each pass of a scene.
SonarFrame frame  # With the layers `colour` (by aspect) and `coverage` (share of the circle).

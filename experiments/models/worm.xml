<mujoco model="worm">
  <option timestep="0.005"/>
  <default>
    <geom type="box" size=".1 .05 .03" conaffinity="0" friction="0.6" rgba=".4 .7 .3 1"/>
    <joint axis="0 1 0" armature="0.005"/>
    <motor gear="4" ctrlrange="-1 1"/>
  </default>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".9 .9 .9" rgb2=".7 .75 .8" width="64" height="64"/>
    <material name="tiles" texture="tiles" texrepeat="1 1" texuniform="true"/>
  </asset>
  <worldbody>
    <light pos="0 0 3" directional="true"/>
    <geom type="plane" size="0 0 1" material="tiles" rgba="1 1 1 1" conaffinity="1"/>
    <body pos="0 0 .2">
      <camera name="track" mode="trackcom" pos="-.4 -2 .3" xyaxes="1 0 0 0 .2 1"/>
      <joint type="slide" axis="1 0 0"/>
      <joint type="slide" axis="0 0 1"/>
      <joint/>
      <geom/>
      <body pos="-.1 0 0">
        <joint name="bend_1" range="-70 70" stiffness="0.5" damping="0.1" frictionloss="0.05"/>
        <geom pos="-.12 0 0"/>
        <body pos="-.22 0 0">
          <joint name="bend_2" range="-70 70" stiffness="0.5" damping="0.1" frictionloss="0.05"/>
          <geom pos="-.12 0 0"/>
          <body pos="-.22 0 0">
            <joint name="bend_3" range="-70 70" stiffness="0.5" damping="0.1" frictionloss="0.05"/>
            <geom pos="-.12 0 0"/>
            <body pos="-.22 0 0">
              <joint name="bend_4" range="-70 70" stiffness="0.5" damping="0.1" frictionloss="0.05"/>
              <geom pos="-.12 0 0"/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="bend_1"/>
    <motor joint="bend_2"/>
    <motor joint="bend_3"/>
    <motor joint="bend_4"/>
  </actuator>
</mujoco>

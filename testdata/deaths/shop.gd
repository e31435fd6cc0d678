extends SceneTree

func _init():
	OS.execute("kill", ["-SEGV", str(OS.get_process_id())])
	OS.delay_msec(5000)

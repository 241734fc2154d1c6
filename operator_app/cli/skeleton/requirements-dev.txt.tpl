-r requirements.txt
{{ test }}

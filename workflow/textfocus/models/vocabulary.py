from textfocus.models.example import Frame as Frame

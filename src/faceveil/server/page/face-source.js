// <face-source>: a picture from the camera or from a file.

import { session } from "./service.js";

const NEEDS_HTTPS = "Browsers lend the camera only to pages on HTTPS or localhost, so that nobody " +
  "on the network can read or replace the picture. Upload a photo, or put the service behind TLS.";
const NO_PHOTOS = "This service has only a matcher's keys, so it never sees a face. Upload a stego " +
  "picture from `faceveil hide` or `faceveil answer`.";

class FaceSource extends HTMLElement {
  connectedCallback() {
    this.append(document.querySelector("#face-source").content.cloneNode(true));
    [this.video, this.hint, this.toggle, this.file, this.stego] =
      ["video", ".hint", ".camera", "[type=file]", "[type=checkbox]"].map((s) => this.querySelector(s));
    this.toggle.addEventListener("click", () => (this.video.srcObject ? this.stop() : this.start()));
    this.file.addEventListener("change", () => this.stop());
  }

  async start() {
    this.toggle.disabled = true;
    try {
      this.video.srcObject = await navigator.mediaDevices.getUserMedia({
        video: { facingMode: "user", width: { ideal: 1280 } },
      });
      await this.video.play();
      this.file.value = "";
      this.video.hidden = false;
      this.hint.hidden = true;
      this.toggle.textContent = "Stop the camera";
      if (this.closest("[hidden]")) this.stop(); // the user left while the browser was asking
    } catch (error) {
      this.stop();
      this.hint.textContent = `The camera cannot be used (${error.message}). Upload a photo instead.`;
    } finally {
      this.toggle.disabled = false;
      this.toggle.focus();
    }
  }

  stop() {
    this.video.srcObject?.getTracks().forEach((track) => track.stop());
    this.video.srcObject = null;
    this.video.hidden = true;
    this.hint.hidden = false;
    this.toggle.textContent = "Use the camera";
    const obstacle = !session.takesPhotos ? NO_PHOTOS : !isSecureContext ? NEEDS_HTTPS : "";
    this.hint.textContent = obstacle || this.file.files[0]?.name || "The camera is off.";
    this.toggle.disabled = Boolean(obstacle);
    this.stego.disabled = !session.takesPhotos;
    if (!session.takesPhotos) this.stego.checked = true;
    this.querySelector(".file span").textContent = session.takesPhotos ? "Or upload a photo" : "Upload";
  }

  async take() {
    if (this.video.hidden) {
      if (!this.file.files.length) throw new Error("start the camera, or choose a file");
      return { picture: this.file.files[0], stego: this.stego.checked };
    }
    const frame = new OffscreenCanvas(this.video.videoWidth, this.video.videoHeight);
    frame.getContext("2d").drawImage(this.video, 0, 0);
    return { picture: await frame.convertToBlob({ type: "image/jpeg", quality: 0.92 }), stego: false };
  }
}

customElements.define("face-source", FaceSource);
